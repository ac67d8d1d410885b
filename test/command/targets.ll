; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -mattr=-bmi %s | FileCheck %s --check-prefix=IR
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s -o %t.s
; RUN: FileCheck %s --check-prefix=HASWELL < %t.s
; RUN: matrixopt -mtriple=aarch64-linux-gnu -O2 -filetype=asm %s | FileCheck %s --check-prefix=NEON

; The layout comes from the triple, and decides the alignment that the load leaves out.
; IR: target datalayout = "e-m:e-{{.*}}i64:64
; IR-NEXT: target triple = "x86_64-unknown-linux-gnu"
; IR: load i64, ptr @count, align 8
; IR: "target-cpu"="haswell" "target-features"="-bmi"

; HASWELL: vfmadd
; HASWELL: count@GOTPCREL

; NEON: fmla
; NEON: :got:count

@count = global i64 0

define void @square(ptr %p) {
  %a = load <16 x float>, ptr %p, align 4
  %r = call contract <16 x float> @llvm.matrix.multiply(<16 x float> %a, <16 x float> %a, i32 4, i32 4, i32 4)
  store <16 x float> %r, ptr %p, align 4
  ret void
}

define i64 @counted() {
  %n = load i64, ptr @count
  ret i64 %n
}
