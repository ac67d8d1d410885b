; A product runs in a loop, on vectors as wide as the CPU's and no wider.
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s --check-prefixes=CHECK,BITS128
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s | FileCheck %s --check-prefixes=CHECK,BITS256
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s | FileCheck %s --check-prefixes=CHECK,BITS512
; RUN: matrixopt -mtriple=aarch64-linux-gnu %s | FileCheck %s --check-prefixes=CHECK,BITS128

define void @floats(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @floats(
; BITS128-NOT: <{{[5-9]|[0-9][0-9]+}} x float>
; BITS128: phi <4 x float>
; BITS128: fmul <4 x float>
; BITS128-NOT: <{{[5-9]|[0-9][0-9]+}} x float>
; BITS256-NOT: <{{9|[0-9][0-9]+}} x float>
; BITS256: phi <8 x float>
; BITS256: fmul <8 x float>
; BITS256-NOT: <{{9|[0-9][0-9]+}} x float>
; BITS512-NOT: <{{1[7-9]|[2-9][0-9]|[0-9][0-9][0-9]+}} x float>
; BITS512: phi <16 x float>
; BITS512: fmul <16 x float>
; BITS512-NOT: <{{1[7-9]|[2-9][0-9]|[0-9][0-9][0-9]+}} x float>
  %a = load <1024 x float>, ptr %A, align 4
  %b = load <1024 x float>, ptr %B, align 4
  %c = call <1024 x float> @llvm.matrix.multiply.v1024f32.v1024f32.v1024f32(<1024 x float> %a, <1024 x float> %b, i32 32, i32 32, i32 32)
  store <1024 x float> %c, ptr %C, align 4
  ret void
}

define void @doubles(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @doubles(
; BITS128: phi <2 x double>
; BITS256: phi <4 x double>
; BITS512: phi <8 x double>
  %a = load <1024 x double>, ptr %A, align 8
  %b = load <1024 x double>, ptr %B, align 8
  %c = call <1024 x double> @llvm.matrix.multiply.v1024f64.v1024f64.v1024f64(<1024 x double> %a, <1024 x double> %b, i32 32, i32 32, i32 32)
  store <1024 x double> %c, ptr %C, align 8
  ret void
}

define void @integers(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @integers(
; BITS128: mul <4 x i32>
; BITS256: mul <8 x i32>
; BITS512: mul <16 x i32>
; CHECK-NOT: @llvm.matrix
  %a = load <1024 x i32>, ptr %A, align 4
  %b = load <1024 x i32>, ptr %B, align 4
  %c = call <1024 x i32> @llvm.matrix.multiply.v1024i32.v1024i32.v1024i32(<1024 x i32> %a, <1024 x i32> %b, i32 32, i32 32, i32 32)
  store <1024 x i32> %c, ptr %C, align 4
  ret void
}
