; An address still names the user's block when one of our loops has the same name.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

; CHECK: @targets = constant [2 x ptr] [ptr blockaddress(@jump, %[[FIRST:[a-z0-9]+]]), ptr blockaddress(@jump, %[[SECOND:[a-z0-9]+]])]
; CHECK:      {{^}}[[FIRST]]:
; CHECK-NEXT:   ret i32 1
; CHECK:      {{^}}[[SECOND]]:
; CHECK-NEXT:   ret i32 2
@targets = constant [2 x ptr] [ptr blockaddress(@jump, %rows), ptr blockaddress(@jump, %sum)]

define i32 @jump(ptr %A, ptr %target) {
  %a = load <1600 x double>, ptr %A, align 8
  %c = call <1600 x double> @llvm.matrix.multiply(<1600 x double> %a, <1600 x double> %a, i32 40, i32 40, i32 40)
  store <1600 x double> %c, ptr %A, align 8
  indirectbr ptr %target, [label %rows, label %sum]
rows:
  ret i32 1
sum:
  ret i32 2
}
