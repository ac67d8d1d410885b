; A loop keeps its hints when copies go on its back edge.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

; CHECK: br label %loop, !llvm.loop ![[LOOP:[0-9]+]]
; CHECK: ![[LOOP]] = distinct !{![[LOOP]], ![[HINT:[0-9]+]]}
; CHECK: ![[HINT]] = !{!"llvm.loop.unroll.count", i32 3}
define void @hinted(ptr %A, i1 %again) {
entry:
  br label %loop
loop:
  %m = phi <400 x double> [ zeroinitializer, %entry ], [ %t, %loop ]
  %t = call <400 x double> @llvm.matrix.transpose(<400 x double> %m, i32 20, i32 20)
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  store <400 x double> %t, ptr %A, align 8
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 3}
