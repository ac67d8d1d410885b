; A constant offset from a global is in that global, whatever its address space.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

@g = addrspace(1) global [400 x double] zeroinitializer

; CHECK: load <{{[0-9]+}} x double>, ptr addrspace(1)
; CHECK: store double 1.0
; CHECK-NOT: load {{.*}} addrspace(1)
; CHECK: ret void
define void @read_before_the_write(ptr %out) {
  %a = load <400 x double>, ptr addrspace(1) @g, align 8
  store double 1.0, ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @g, i64 8)
  %t = call <400 x double> @llvm.matrix.transpose(<400 x double> %a, i32 20, i32 20)
  store <400 x double> %t, ptr %out, align 8
  ret void
}
