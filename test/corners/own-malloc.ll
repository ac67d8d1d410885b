; A module that has its own use for the allocator's names keeps its temporaries on the stack.
; RUN: matrixopt %s | FileCheck %s

define internal i32 @malloc(i32 %n) {
  ret i32 %n
}

; CHECK-LABEL: @square(
; CHECK-NOT: @malloc
; CHECK: alloca [32{{[0-9]+}} x i8]
; CHECK-NOT: @malloc
; CHECK: ret void
define void @square(ptr %A) {
  %a = load <40000 x double>, ptr %A, align 8
  %c = call <40000 x double> @llvm.matrix.multiply(<40000 x double> %a, <40000 x double> %a, i32 200, i32 200, i32 200)
  store <40000 x double> %c, ptr %A, align 8
  ret void
}
