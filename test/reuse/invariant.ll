; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; RUN: matrixopt -passes=matrix-reuse %s | FileCheck %s --match-full-lines

define void @with_its_load(ptr %A, <4 x double> %b, ptr noalias %C, i1 %again) {
; CHECK-LABEL: define void @with_its_load(ptr %A, <4 x double> %b, ptr noalias %C, i1 %again) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[A:%.+]] = load <4 x double>, ptr %A, align 8
; CHECK-NEXT:   [[C:%.+]] = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> [[A]], <4 x double> %b, i32 2, i32 2, i32 2)
; CHECK-NEXT:   br label %[[LOOP:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LOOP]]:{{.*}}
; CHECK-NEXT:   store <4 x double> [[C]], ptr %C, align 8
; CHECK-NEXT:   br i1 %again, label %[[LOOP]], label %[[EXIT:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[EXIT]]:{{.*}}
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
entry:
  br label %loop
loop:
  %a = load <4 x double>, ptr %A, align 8
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a, <4 x double> %b, i32 2, i32 2, i32 2)
  store <4 x double> %c, ptr %C, align 8
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; A loop that is skipped must neither pay for the transpose nor read %A.
define void @guarded_loop(ptr %A, ptr noalias %C, i1 %enter, i1 %again) {
; CHECK-LABEL: define void @guarded_loop(ptr %A, ptr noalias %C, i1 %enter, i1 %again) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   br i1 %enter, label %[[EDGE:[^ ,]+]], label %[[EXIT:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LOOP:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   store <6 x double> [[T:%[^ ,]+]], ptr %C, align 8
; CHECK-NEXT:   br i1 %again, label %[[LOOP]], label %[[EXIT]]
; CHECK-EMPTY:
; CHECK-NEXT: [[EXIT]]:{{.*}}
; CHECK-NEXT:   ret void
; CHECK-EMPTY:
; CHECK-NEXT: [[EDGE]]:{{.*}}
; CHECK-NEXT:   [[A:%.+]] = load <6 x double>, ptr %A, align 8
; CHECK-NEXT:   [[T]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[A]], i32 2, i32 3)
; CHECK-NEXT:   br label %[[LOOP]]
; CHECK-NEXT: }
entry:
  br i1 %enter, label %loop, label %exit
loop:
  %a = load <6 x double>, ptr %A, align 8
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  store <6 x double> %t, ptr %C, align 8
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

; The transpose leaves both loops, and the product only the inner one.
define void @nested(<4 x double> %a, <4 x double> %start, ptr %C, i1 %again) {
; CHECK-LABEL: define void @nested(<4 x double> %a, <4 x double> %start, ptr %C, i1 %again) {
; CHECK-NEXT: [[ENTRY:[^ ,]+]]:{{.*}}
; CHECK-NEXT:   [[T:%.+]] = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
; CHECK-NEXT:   br label %[[OUTER:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[OUTER]]:{{.*}}
; CHECK-NEXT:   [[B:%.+]] = phi <4 x double> [ %start, %[[ENTRY]] ], [ [[C:%[^ ,]+]], %[[LATCH:[^ ,]+]] ]
; CHECK-NEXT:   [[C]] = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> [[T]], <4 x double> [[B]], i32 2, i32 2, i32 2)
; CHECK-NEXT:   br label %[[INNER:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[INNER]]:{{.*}}
; CHECK-NEXT:   store <4 x double> [[C]], ptr %C, align 8
; CHECK-NEXT:   br i1 %again, label %[[INNER]], label %[[LATCH]]
; CHECK-EMPTY:
; CHECK-NEXT: [[LATCH]]:{{.*}}
; CHECK-NEXT:   br i1 %again, label %[[OUTER]], label %[[EXIT:[^ ,]+]]
; CHECK-EMPTY:
; CHECK-NEXT: [[EXIT]]:{{.*}}
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
entry:
  br label %outer
outer:
  %b = phi <4 x double> [ %start, %entry ], [ %c, %latch ]
  br label %inner
inner:
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %t, <4 x double> %b, i32 2, i32 2, i32 2)
  store <4 x double> %c, ptr %C, align 8
  br i1 %again, label %inner, label %latch
latch:
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
