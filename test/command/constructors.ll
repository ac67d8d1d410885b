; Constructors go in .init_array, since lld would not run those in .ctors.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -filetype=asm %s | FileCheck %s

; CHECK-NOT: .section .ctors
; CHECK: .section .init_array.101,"aw",@init_array
; CHECK: .quad early
; CHECK: .section .init_array,"awG",@init_array,shared,comdat
; CHECK: .quad late
; CHECK: .section .fini_array,"aw",@fini_array
; CHECK: .quad late

$shared = comdat any
@shared = linkonce_odr global i32 0, comdat

@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 101, ptr @early, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @late, ptr @shared }
]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }]

declare void @early()
declare void @late()
