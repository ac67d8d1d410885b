; Invalid debug info is dropped with a warning, and the rest is lowered.
; RUN: matrixopt %s 2> %t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING < %t

; CHECK: define <4 x i32> @flip(<4 x i32> %a) {
; CHECK: shufflevector
; CHECK-NOT: DISubprogram

; WARNING: warning: ignoring invalid debug info in {{.*}}debug-info.ll

define <4 x i32> @flip(<4 x i32> %a) !dbg !1 {
  %t = call <4 x i32> @llvm.matrix.transpose(<4 x i32> %a, i32 2, i32 2)
  ret <4 x i32> %t
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DISubprogram(name: "flip", spFlags: DISPFlagDefinition)
