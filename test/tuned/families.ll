; Each family of CPUs has its own costs, and so its own choice of tilings.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=icelake-server %s | FileCheck %s --check-prefixes=CHECK,MIXED,NARROW
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=sapphirerapids %s | FileCheck %s --check-prefixes=CHECK,MIXED,NARROW
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=icelake-client %s | FileCheck %s --check-prefixes=CHECK,MIXED,WIDE
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s | FileCheck %s --check-prefixes=CHECK,LOADED,NARROW
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 %s | FileCheck %s --check-prefixes=CHECK,LOADED,WIDE
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver5 %s | FileCheck %s --check-prefixes=CHECK,LOADED
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3 %s | FileCheck %s --check-prefixes=CHECK,PAIRS
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=skylake %s | FileCheck %s --check-prefixes=CHECK,PAIRS
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=alderlake %s | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver2 %s | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver3 %s | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=neoverse-v2 %s | FileCheck %s --check-prefixes=CHECK,FOUR-PIPES
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=apple-m1 %s | FileCheck %s --check-prefixes=CHECK,FOUR-PIPES
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=neoverse-n1 %s | FileCheck %s --check-prefixes=CHECK,FEW-PIPES
; RUN: matrixopt -mtriple=aarch64-linux-gnu -mcpu=cortex-a55 %s | FileCheck %s --check-prefixes=CHECK,FEW-PIPES

; Where wide loads are slow, some broadcasts are shuffled out of one load of several elements.
define void @one_strip(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @one_strip(
; MIXED: load <4 x float>
; LOADED-NOT: load <4 x float>
; LOADED: fmuladd.v16f32
; LOADED-NOT: load <4 x float>
  %a = load <80 x float>, ptr %A, align 4
  %b = load <65 x float>, ptr %B, align 4
  %c = call contract <208 x float> @llvm.matrix.multiply.v208f32.v80f32.v65f32(<80 x float> %a, <65 x float> %b, i32 16, i32 5, i32 13)
  store <208 x float> %c, ptr %C, align 4
  ret void
}

; Where multipliers are scarcer than shuffles, a wide vector holds several columns.
define void @five_rows(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @five_rows(
; NARROW-NOT: fmuladd.v16f32
; NARROW: fmuladd.v8f32
; WIDE: fmuladd.v16f32
  %a = load <30 x float>, ptr %A, align 4
  %b = load <42 x float>, ptr %B, align 4
  %c = call contract <35 x float> @llvm.matrix.multiply.v35f32.v30f32.v42f32(<30 x float> %a, <42 x float> %b, i32 5, i32 6, i32 7)
  store <35 x float> %c, ptr %C, align 4
  ret void
}

; Two columns share a vector only where a shuffle across segments is no dearer than one within them.
define void @three_rows(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @three_rows(
; PAIRS: fmuladd.v8f32
; COLUMNS-NOT: fmuladd.v8f32
; COLUMNS: fmuladd.v4f32
  %a = load <27 x float>, ptr %A, align 4
  %b = load <54 x float>, ptr %B, align 4
  %c = call contract <18 x float> @llvm.matrix.multiply.v18f32.v27f32.v54f32(<27 x float> %a, <54 x float> %b, i32 3, i32 9, i32 6)
  store <18 x float> %c, ptr %C, align 4
  ret void
}

; The number of pipes decides how the sums are cut into tiles.
define void @ragged(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @ragged(
; FOUR-PIPES-COUNT-21: phi <2 x double>
; FOUR-PIPES-NOT: phi <2 x double>
; FEW-PIPES-COUNT-27: phi <2 x double>
; FEW-PIPES-NOT: phi <2 x double>
  %a = load <84 x double>, ptr %A, align 4
  %b = load <196 x double>, ptr %B, align 4
  %c = call contract <84 x double> @llvm.matrix.multiply.v84f64.v84f64.v196f64(<84 x double> %a, <196 x double> %b, i32 6, i32 14, i32 14)
  store <84 x double> %c, ptr %C, align 4
  ret void
}
