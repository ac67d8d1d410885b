; The instruction that each family of CPUs uses for narrow factors.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,SSE2
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,AVX2
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,AVX512
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=alderlake %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,AVXVNNI
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,VNNI
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 -mattr=-avx512vnni %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,AVX512
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 -mattr=-avx512bw %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,AVX2
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=cortex-a72 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,NEON
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,DOT
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=neoverse-v1 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,I8MM

define void @unsigned_by_signed_bytes(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @unsigned_by_signed_bytes(
; SSE2: @llvm.x86.sse2.pmadd.wd(
; AVX2: @llvm.x86.avx2.pmadd.wd(
; AVX512: @llvm.x86.avx512.pmaddw.d.512(
; AVXVNNI: @llvm.x86.avx512.vpdpbusd.256(
; VNNI: @llvm.x86.avx512.vpdpbusd.512(
; NEON: sext <4 x i16> {{.*}} to <4 x i32>
; DOT: xor <
; DOT: @llvm.aarch64.neon.udot.v4i32.v16i8(
; I8MM-NOT: xor <
; I8MM: @llvm.aarch64.neon.usdot.v4i32.v16i8(
  %a = load <1024 x i8>, ptr %A, align 2
  %a.wide = zext <1024 x i8> %a to <1024 x i32>
  %b = load <256 x i8>, ptr %B, align 2
  %b.wide = sext <256 x i8> %b to <256 x i32>
  %c = call <256 x i32> @llvm.matrix.multiply.v256i32.v1024i32.v256i32(<1024 x i32> %a.wide, <256 x i32> %b.wide, i32 32, i32 32, i32 8)
  store <256 x i32> %c, ptr %C, align 4
  ret void
}

define void @signed_bytes(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @signed_bytes(
; SSE2: @llvm.x86.sse2.pmadd.wd(
; AVX2: @llvm.x86.avx2.pmadd.wd(
; AVX512: @llvm.x86.avx512.pmaddw.d.512(
; VNNI: xor <
; AVXVNNI: @llvm.x86.avx512.vpdpbusd.256(
; VNNI: @llvm.x86.avx512.vpdpbusd.512(
; NEON: sext <4 x i16> {{.*}} to <4 x i32>
; DOT: @llvm.aarch64.neon.sdot.v4i32.v16i8(
; I8MM: @llvm.aarch64.neon.sdot.v4i32.v16i8(
  %a = load <1024 x i8>, ptr %A, align 2
  %a.wide = sext <1024 x i8> %a to <1024 x i32>
  %b = load <256 x i8>, ptr %B, align 2
  %b.wide = sext <256 x i8> %b to <256 x i32>
  %c = call <256 x i32> @llvm.matrix.multiply.v256i32.v1024i32.v256i32(<1024 x i32> %a.wide, <256 x i32> %b.wide, i32 32, i32 32, i32 8)
  store <256 x i32> %c, ptr %C, align 4
  ret void
}

; Too small to repay a bias, so x86 multiplies words.
define void @few_signed_bytes(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @few_signed_bytes(
; CHECK-NOT: xor <
; VNNI: @llvm.x86.avx512.vpdpwssd.
  %a = load <64 x i8>, ptr %A, align 2
  %a.wide = sext <64 x i8> %a to <64 x i32>
  %b = load <16 x i8>, ptr %B, align 2
  %b.wide = sext <16 x i8> %b to <16 x i32>
  %c = call <64 x i32> @llvm.matrix.multiply.v64i32.v64i32.v16i32(<64 x i32> %a.wide, <16 x i32> %b.wide, i32 16, i32 4, i32 4)
  store <64 x i32> %c, ptr %C, align 4
  ret void
}

define void @signed_words(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @signed_words(
; SSE2: @llvm.x86.sse2.pmadd.wd(
; AVX2: @llvm.x86.avx2.pmadd.wd(
; AVX512: @llvm.x86.avx512.pmaddw.d.512(
; AVXVNNI: @llvm.x86.avx512.vpdpwssd.256(
; VNNI: @llvm.x86.avx512.vpdpwssd.512(
; NEON: sext <4 x i16> {{.*}} to <4 x i32>
; DOT: sext <4 x i16> {{.*}} to <4 x i32>
; I8MM: sext <4 x i16> {{.*}} to <4 x i32>
  %a = load <1024 x i16>, ptr %A, align 2
  %a.wide = sext <1024 x i16> %a to <1024 x i32>
  %b = load <256 x i16>, ptr %B, align 2
  %b.wide = sext <256 x i16> %b to <256 x i32>
  %c = call <256 x i32> @llvm.matrix.multiply.v256i32.v1024i32.v256i32(<1024 x i32> %a.wide, <256 x i32> %b.wide, i32 32, i32 32, i32 8)
  store <256 x i32> %c, ptr %C, align 4
  ret void
}

; These sums may need more than 32 bits.
define void @long_sums(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @long_sums(
; CHECK-NOT: @llvm.{{x86|aarch64}}
; CHECK: ret void
  %a = load <16 x i16>, ptr %A, align 2
  %a.wide = sext <16 x i16> %a to <16 x i64>
  %b = load <16 x i16>, ptr %B, align 2
  %b.wide = sext <16 x i16> %b to <16 x i64>
  %c = call <16 x i64> @llvm.matrix.multiply.v16i64.v16i64.v16i64(<16 x i64> %a.wide, <16 x i64> %b.wide, i32 4, i32 4, i32 4)
  store <16 x i64> %c, ptr %C, align 4
  ret void
}
