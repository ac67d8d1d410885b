; A block is as many elements as fill a register: 32 bits with no target, 128 on x86-64.
; RUN: matrixopt %s | FileCheck %s --check-prefixes=CHECK,NONE
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=lower-matrix-intrinsics %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,X86

define <16 x i8> @of_i8(<32 x i8> %a, <2 x i8> %b) {
; CHECK-LABEL: @of_i8(
; NONE-COUNT-4: = add <4 x i8>
; X86: = add <16 x i8>
; CHECK-NOT: = add
  %c = call <16 x i8> @llvm.matrix.multiply(<32 x i8> %a, <2 x i8> %b, i32 16, i32 2, i32 1)
  ret <16 x i8> %c
}

define <16 x i16> @of_i16(<32 x i16> %a, <2 x i16> %b) {
; CHECK-LABEL: @of_i16(
; NONE-COUNT-8: = add <2 x i16>
; X86-COUNT-2: = add <8 x i16>
; CHECK-NOT: = add
  %c = call <16 x i16> @llvm.matrix.multiply(<32 x i16> %a, <2 x i16> %b, i32 16, i32 2, i32 1)
  ret <16 x i16> %c
}

define <16 x i32> @of_i32(<32 x i32> %a, <2 x i32> %b) {
; CHECK-LABEL: @of_i32(
; NONE-COUNT-16: = add <1 x i32>
; X86-COUNT-4: = add <4 x i32>
; CHECK-NOT: = add
  %c = call <16 x i32> @llvm.matrix.multiply(<32 x i32> %a, <2 x i32> %b, i32 16, i32 2, i32 1)
  ret <16 x i32> %c
}

define <16 x i64> @of_i64(<32 x i64> %a, <2 x i64> %b) {
; CHECK-LABEL: @of_i64(
; NONE-COUNT-16: = add <1 x i64>
; X86-COUNT-8: = add <2 x i64>
; CHECK-NOT: = add
  %c = call <16 x i64> @llvm.matrix.multiply(<32 x i64> %a, <2 x i64> %b, i32 16, i32 2, i32 1)
  ret <16 x i64> %c
}

define <16 x i128> @of_i128(<32 x i128> %a, <2 x i128> %b) {
; CHECK-LABEL: @of_i128(
; NONE-COUNT-16: = add i128
; X86-COUNT-16: = add i128
; CHECK-NOT: = add
  %c = call <16 x i128> @llvm.matrix.multiply(<32 x i128> %a, <2 x i128> %b, i32 16, i32 2, i32 1)
  ret <16 x i128> %c
}

define <16 x half> @of_half(<32 x half> %a, <2 x half> %b) {
; CHECK-LABEL: @of_half(
; NONE-COUNT-8: = fadd <2 x half>
; X86-COUNT-2: = fadd <8 x half>
; CHECK-NOT: = fadd
  %c = call <16 x half> @llvm.matrix.multiply(<32 x half> %a, <2 x half> %b, i32 16, i32 2, i32 1)
  ret <16 x half> %c
}

define <16 x bfloat> @of_bfloat(<32 x bfloat> %a, <2 x bfloat> %b) {
; CHECK-LABEL: @of_bfloat(
; NONE-COUNT-8: = fadd <2 x bfloat>
; X86-COUNT-2: = fadd <8 x bfloat>
; CHECK-NOT: = fadd
  %c = call <16 x bfloat> @llvm.matrix.multiply(<32 x bfloat> %a, <2 x bfloat> %b, i32 16, i32 2, i32 1)
  ret <16 x bfloat> %c
}

define <16 x float> @of_float(<32 x float> %a, <2 x float> %b) {
; CHECK-LABEL: @of_float(
; NONE-COUNT-16: = fadd <1 x float>
; X86-COUNT-4: = fadd <4 x float>
; CHECK-NOT: = fadd
  %c = call <16 x float> @llvm.matrix.multiply(<32 x float> %a, <2 x float> %b, i32 16, i32 2, i32 1)
  ret <16 x float> %c
}

define <16 x double> @of_double(<32 x double> %a, <2 x double> %b) {
; CHECK-LABEL: @of_double(
; NONE-COUNT-16: = fadd <1 x double>
; X86-COUNT-8: = fadd <2 x double>
; CHECK-NOT: = fadd
  %c = call <16 x double> @llvm.matrix.multiply(<32 x double> %a, <2 x double> %b, i32 16, i32 2, i32 1)
  ret <16 x double> %c
}

define <16 x fp128> @of_fp128(<32 x fp128> %a, <2 x fp128> %b) {
; CHECK-LABEL: @of_fp128(
; NONE-COUNT-16: = fadd <1 x fp128>
; X86-COUNT-16: = fadd <1 x fp128>
; CHECK-NOT: = fadd
  %c = call <16 x fp128> @llvm.matrix.multiply(<32 x fp128> %a, <2 x fp128> %b, i32 16, i32 2, i32 1)
  ret <16 x fp128> %c
}

; CHECK-NOT: @llvm.matrix
