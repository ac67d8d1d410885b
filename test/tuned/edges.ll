; A ragged edge may be masked only where masks are cheap. No access claims more than the input's alignment.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s | FileCheck %s --check-prefixes=CHECK,MASKS
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s --check-prefixes=CHECK,PLAIN
; RUN: matrixopt -mtriple=aarch64-linux-gnu %s | FileCheck %s --check-prefixes=CHECK,PLAIN

; The gaps between these columns may be neither read nor written.
define void @fifteen_rows(ptr noalias %A, ptr noalias %B, ptr noalias %C, i64 %stride) {
; CHECK-LABEL: @fifteen_rows(
; MASKS-NOT: {{load <16 x float>|store <16 x float>}}
; MASKS: @llvm.masked.{{load|store}}.v16f32
; MASKS-NOT: {{load <16 x float>|store <16 x float>}}
; PLAIN-NOT: @llvm.masked
; CHECK: ret void
  %a = call <90 x float> @llvm.matrix.column.major.load.v90f32.i64(ptr %A, i64 %stride, i1 false, i32 15, i32 6)
  %b = load <36 x float>, ptr %B, align 4
  %c = call <90 x float> @llvm.matrix.multiply.v90f32.v90f32.v36f32(<90 x float> %a, <36 x float> %b, i32 15, i32 6, i32 6)
  call void @llvm.matrix.column.major.store.v90f32.i64(<90 x float> %c, ptr %C, i64 %stride, i1 false, i32 15, i32 6)
  ret void
}

define void @unaligned(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @unaligned(
; CHECK-NOT: align {{8|16|32|64}}
; CHECK: ret void
  %a = load <80 x float>, ptr %A, align 4
  %b = load <20 x float>, ptr %B, align 4
  %c = call <64 x float> @llvm.matrix.multiply.v64f32.v80f32.v20f32(<80 x float> %a, <20 x float> %b, i32 16, i32 5, i32 4)
  store <64 x float> %c, ptr %C, align 4
  ret void
}

define void @volatile(ptr %A, ptr %C) {
; CHECK-LABEL: @volatile(
; CHECK-NOT: {{@llvm.masked|load <|store <}}
; CHECK: load volatile
; CHECK-NOT: {{@llvm.masked|load <|store <}}
; CHECK: store volatile
; CHECK-NOT: {{@llvm.masked|load |store <}}
; CHECK: ret void
  %a = call <9 x float> @llvm.matrix.column.major.load.v9f32.i64(ptr %A, i64 5, i1 true, i32 3, i32 3)
  %c = call <9 x float> @llvm.matrix.multiply.v9f32.v9f32.v9f32(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  call void @llvm.matrix.column.major.store.v9f32.i64(<9 x float> %c, ptr %C, i64 5, i1 true, i32 3, i32 3)
  ret void
}
