; RUN: matrixopt -mtriple=x86_64-linux-gnu -filetype=asm %s | FileCheck %s --check-prefix=PIC
; RUN: matrixopt -mtriple=x86_64-linux-gnu -filetype=asm -relocation-model=static %s \
; RUN:   | FileCheck %s --check-prefix=STATIC

; PIC: leaq table(%rip), %rax
; STATIC: movl $table, %eax

@table = internal global i64 0

define ptr @address() {
  ret ptr @table
}
