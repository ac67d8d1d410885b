; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; A matrix that is loaded, changed and stored back costs one scalar store for each change.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=matrix-subscripts %s | FileCheck %s --match-full-lines

; An index out of range gives poison, not a wild store, so it is clamped.
define void @one_element(ptr %A, float %x, i64 %i) {
; CHECK-LABEL: define void @one_element(ptr %A, float %x, i64 %i) {
; CHECK-NEXT:   [[TMP1:%.+]] = freeze i64 %i
; CHECK-NEXT:   [[TMP2:%.+]] = call i64 @llvm.umin.i64(i64 [[TMP1]], i64 59)
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr inbounds float, ptr %A, i64 [[TMP2]]
; CHECK-NEXT:   store float %x, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %old = load <60 x float>, ptr %A, align 16
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %A, align 16
  ret void
}

; The indices may be equal, so the stores keep their order.
define void @two_elements(ptr %A, float %x, float %y, i64 %j) {
; CHECK-LABEL: define void @two_elements(ptr %A, float %x, float %y, i64 %j) {
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr inbounds float, ptr %A, i64 7
; CHECK-NEXT:   store float %x, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   [[TMP1:%.+]] = freeze i64 %j
; CHECK-NEXT:   [[TMP2:%.+]] = call i64 @llvm.umin.i64(i64 [[TMP1]], i64 59)
; CHECK-NEXT:   [[VEC_GEP1:%.+]] = getelementptr inbounds float, ptr %A, i64 [[TMP2]]
; CHECK-NEXT:   store float %y, ptr [[VEC_GEP1]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %old = load <60 x float>, ptr %A, align 4
  %half = insertelement <60 x float> %old, float %x, i64 7
  %new = insertelement <60 x float> %half, float %y, i64 %j
  store <60 x float> %new, ptr %A, align 4
  ret void
}

define void @carried_round_a_loop(ptr %A, float %x) {
; CHECK-LABEL: define void @carried_round_a_loop(ptr %A, float %x) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[START:%.+]] = load <60 x float>, ptr %A, align 4
; CHECK-NEXT:   br label %[[LOOP:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LOOP]]:{{.*}}
; CHECK-NEXT:   [[OLD:%.+]] = phi <60 x float> [ [[START]], %[[ENTRY]] ], [ [[NEW:%[^ ,]+]], %[[LOOP]] ]
; CHECK-NEXT:   [[I:%.+]] = phi i64 [ 0, %[[ENTRY]] ], [ [[NEXT:%[^ ,]+]], %[[LOOP]] ]
; CHECK-NEXT:   [[NEW]] = insertelement <60 x float> [[OLD]], float %x, i64 [[I]]
; CHECK-NEXT:   [[TMP0:%.+]] = freeze i64 [[I]]
; CHECK-NEXT:   [[TMP1:%.+]] = call i64 @llvm.umin.i64(i64 [[TMP0]], i64 59)
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr inbounds float, ptr %A, i64 [[TMP1]]
; CHECK-NEXT:   store float %x, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   [[NEXT]] = add i64 [[I]], 1
; CHECK-NEXT:   [[DONE:%.+]] = icmp eq i64 [[NEXT]], 60
; CHECK-NEXT:   br i1 [[DONE]], label %[[EXIT:[^ ,]+]], label %[[LOOP]]
; CHECK-EMPTY:
; CHECK-NEXT: [[EXIT]]:{{.*}}
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
entry:
  %start = load <60 x float>, ptr %A, align 4
  br label %loop
loop:
  %old = phi <60 x float> [ %start, %entry ], [ %new, %loop ]
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %A, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 60
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
