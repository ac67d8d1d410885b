; One remark for each expression: opt's counts, then the algebra, the shapes and what was fused.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -pass-remarks=matrix -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=TUNED
; RUN: matrixopt -pass-remarks=matrix -disable-output %s 2>&1 | FileCheck %s --check-prefix=COLUMNS

; Asking for remarks does not change the code.
; RUN: matrixopt -mtriple=aarch64 %s -o %t.quiet.ll
; RUN: matrixopt -mtriple=aarch64 -pass-remarks=matrix -pass-remarks-missed=matrix %s -o %t.loud.ll
; RUN: diff %t.quiet.ll %t.loud.ll

; With no target a register holds 32 bits. Each of the 4 elements takes 3 multiplies and 2 adds.
; COLUMNS:      remark: <unknown>:0:0: Lowered with 4 stores, 12 loads, 20 compute ops, 0 exposed transposes
; COLUMNS-NEXT:   %C = %A·%B{{$}}
; COLUMNS-NEXT:   %C: 2x2 float, %A: 2x3 float, %B: 3x2 float
; COLUMNS-NEXT:   fused: 2 load, 1 multiply
; COLUMNS-NEXT: remark:
define void @product(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
  %a = load <6 x float>, ptr %A
  %b = load <6 x float>, ptr %B
  %c = call <4 x float> @llvm.matrix.multiply(<6 x float> %a, <6 x float> %b, i32 2, i32 3, i32 2)
  store <4 x float> %c, ptr %C
  ret void
}

; TUNED:        %P = %F·%P·%Fᵀ + %Q{{$}}
; TUNED-NEXT:   %P: 12x12 double, %F: 12x12 double, %Q: 12x12 double
; TUNED-NEXT:   fused: {{.*}}1 transpose{{.*}}1 multiply{{.*}}1 fadd
; TUNED-NEXT:   results kept in temporaries: 1
; TUNED-NEXT:   estimated cycles: {{[1-9][0-9]+}}
define void @covariance(ptr noalias %P, ptr noalias %F, ptr noalias %Q) {
  %f = load <144 x double>, ptr %F
  %p = load <144 x double>, ptr %P
  %q = load <144 x double>, ptr %Q
  %fp = call <144 x double> @llvm.matrix.multiply(<144 x double> %f, <144 x double> %p, i32 12, i32 12, i32 12)
  %ft = call <144 x double> @llvm.matrix.transpose(<144 x double> %f, i32 12, i32 12)
  %fpf = call <144 x double> @llvm.matrix.multiply(<144 x double> %fp, <144 x double> %ft, i32 12, i32 12, i32 12)
  %sum = fadd <144 x double> %fpf, %q
  store <144 x double> %sum, ptr %P
  ret void
}

; TUNED:        remark: {{.*}} 1 exposed transposes
; TUNED-NEXT:   %t = ((%a - %b)/%a)ᵀ{{$}}
; TUNED-NEXT:   %t: 3x2 float, %a: 2x3 float, %b: 2x3 float
; TUNED-NOT:    remark:
define <6 x float> @brackets(<6 x float> %a, <6 x float> %b) {
  %d = fsub <6 x float> %a, %b
  %s = fdiv <6 x float> %d, %a
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %s, i32 2, i32 3)
  ret <6 x float> %t
}

define <4 x float> @no_matrices(<4 x float> %a) {
  %b = fadd <4 x float> %a, %a
  ret <4 x float> %b
}
