; A flag that the user sets overrides the cost model.
; RUN: matrixopt -fuse-matrix-use-loops %s | FileCheck %s --check-prefixes=CHECK,LOOPS
; RUN: matrixopt -fuse-matrix-use-loops=false %s | FileCheck %s --check-prefixes=CHECK,UNROLLED
; RUN: matrixopt -fuse-matrix-tile-size=2 %s | FileCheck %s --check-prefixes=CHECK,TILE2
; RUN: matrixopt -fuse-matrix=false %s | FileCheck %s --check-prefixes=CHECK,UNFUSED
; RUN: matrixopt -matrix-split-matmul-remainder-over-threshold=0 %s | FileCheck %s --check-prefixes=CHECK,HALVED

target triple = "x86_64-unknown-linux-gnu"

define void @small(ptr noalias %A, ptr noalias %B, ptr noalias %C) #0 {
; CHECK-LABEL: @small(
; LOOPS: br i1
; UNROLLED-NOT: br i1
; HALVED-NOT: @llvm.masked
; HALVED: fmul <4 x double>
; HALVED: fmul <2 x double>
; HALVED-NOT: @llvm.masked
; CHECK: ret void
  %a = load <42 x double>, ptr %A, align 8
  %b = load <6 x double>, ptr %B, align 8
  %c = call <7 x double> @llvm.matrix.multiply.v7f64.v42f64.v6f64(<42 x double> %a, <6 x double> %b, i32 7, i32 6, i32 1)
  store <7 x double> %c, ptr %C, align 8
  ret void
}

define void @medium(ptr %A, ptr %B, ptr %C) #0 {
; CHECK-LABEL: @medium(
; UNROLLED-NOT: phi
; TILE2-NOT: fmul <{{4|8}} x double>
; TILE2: fmul <2 x double>
; TILE2-NOT: fmul <{{4|8}} x double>
; UNFUSED: alloca
; UNFUSED-NOT: ptrtoint
; CHECK: ret void
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

attributes #0 = { "target-cpu"="x86-64-v4" }
