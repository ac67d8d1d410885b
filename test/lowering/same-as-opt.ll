; LLVM's own pass meets the checks of plain column form, so the checks that users wrote for it hold here.
; REQUIRES: opt
; RUN: %opt -S -passes=lower-matrix-intrinsics %S/load-store.ll | FileCheck %S/load-store.ll --match-full-lines
; RUN: %opt -S -passes=lower-matrix-intrinsics %S/transpose.ll | FileCheck %S/transpose.ll --match-full-lines
; RUN: %opt -S -passes=lower-matrix-intrinsics %S/elementwise.ll | FileCheck %S/elementwise.ll --match-full-lines
; RUN: %opt -S -passes=lower-matrix-intrinsics -mtriple=x86_64-linux-gnu %S/multiply.ll \
; RUN:   | FileCheck %S/multiply.ll --match-full-lines
; RUN: %opt -S -passes=lower-matrix-intrinsics %S/../shapes/flattening.ll \
; RUN:   | FileCheck %S/../shapes/flattening.ll --match-full-lines
