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
; CHECK-NEXT:   br label %[[LOOP:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LOOP]]:{{.*}}
; CHECK-NEXT:   [[I:%.+]] = phi i64 [ 0, %[[ENTRY]] ], [ [[NEXT:%[^ ,]+]], %[[LOOP]] ]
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

; The store after a branch goes to each side, where it is narrowed.
define void @either_side(ptr %A, i1 %first, float %x, i64 %i) {
; CHECK-LABEL: define void @either_side(ptr %A, i1 %first, float %x, i64 %i) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   br i1 %first, label %[[ONE:[^ ,]+]], label %[[OTHER:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[ONE]]:{{.*}}
; CHECK-NEXT:   [[TMP0:%.+]] = freeze i64 %i
; CHECK-NEXT:   [[TMP1:%.+]] = call i64 @llvm.umin.i64(i64 [[TMP0]], i64 59)
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr inbounds float, ptr %A, i64 [[TMP1]]
; CHECK-NEXT:   store float %x, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   br label %[[DONE:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[OTHER]]:{{.*}}
; CHECK-NEXT:   [[TMP2:%.+]] = freeze i64 %i
; CHECK-NEXT:   [[TMP3:%.+]] = call i64 @llvm.umin.i64(i64 [[TMP2]], i64 59)
; CHECK-NEXT:   [[VEC_GEP1:%.+]] = getelementptr inbounds float, ptr %A, i64 [[TMP3]]
; CHECK-NEXT:   store float 1.000000e+00, ptr [[VEC_GEP1]], align 4
; CHECK-NEXT:   br label %[[DONE]]
; CHECK-EMPTY:
; CHECK-NEXT: [[DONE]]:{{.*}}
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
entry:
  %old = load <60 x float>, ptr %A, align 4
  br i1 %first, label %one, label %other
one:
  %a = insertelement <60 x float> %old, float %x, i64 %i
  br label %done
other:
  %b = insertelement <60 x float> %old, float 1.0, i64 %i
  br label %done
done:
  %new = phi <60 x float> [ %a, %one ], [ %b, %other ]
  store <60 x float> %new, ptr %A, align 4
  ret void
}

; One of these phis can stand for the other, but not for the third.
define float @twins(<60 x float> %old, i1 %skip, float %x, i64 %i) {
; CHECK-LABEL: define float @twins(<60 x float> %old, i1 %skip, float %x, i64 %i) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   br i1 %skip, label %[[DONE:[^ ,]+]], label %[[UPDATE:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[UPDATE]]:{{.*}}
; CHECK-NEXT:   [[NEW:%.+]] = insertelement <60 x float> %old, float %x, i64 %i
; CHECK-NEXT:   br label %[[DONE]]
; CHECK-EMPTY:
; CHECK-NEXT: [[DONE]]:{{.*}}
; CHECK-NEXT:   [[WHOLE:%.+]] = phi <60 x float> [ %old, %[[ENTRY]] ], [ [[NEW]], %[[UPDATE]] ]
; CHECK-NEXT:   [[THIRD:%.+]] = phi <60 x float> [ %old, %[[ENTRY]] ], [ %old, %[[UPDATE]] ]
; CHECK-NEXT:   [[A:%.+]] = extractelement <60 x float> [[WHOLE]], i64 %i
; CHECK-NEXT:   [[B:%.+]] = extractelement <60 x float> [[WHOLE]], i64 %i
; CHECK-NEXT:   [[C:%.+]] = extractelement <60 x float> [[THIRD]], i64 %i
; CHECK-NEXT:   [[SUM:%.+]] = call float @llvm.fmuladd.f32(float [[A]], float [[B]], float [[C]])
; CHECK-NEXT:   ret float [[SUM]]
; CHECK-NEXT: }
entry:
  br i1 %skip, label %done, label %update
update:
  %new = insertelement <60 x float> %old, float %x, i64 %i
  br label %done
done:
  %partial = phi <60 x float> [ poison, %entry ], [ %new, %update ]
  %whole = phi <60 x float> [ %old, %entry ], [ %new, %update ]
  %third = phi <60 x float> [ %old, %entry ], [ %old, %update ]
  %a = extractelement <60 x float> %partial, i64 %i
  %b = extractelement <60 x float> %whole, i64 %i
  %c = extractelement <60 x float> %third, i64 %i
  %sum = call float @llvm.fmuladd.f32(float %a, float %b, float %c)
  ret float %sum
}
