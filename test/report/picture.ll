; `dot-matrix` draws the plan of each function that has matrices, and leaves the IR alone.
; RUN: rm -rf %t && mkdir %t && cd %t
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=dot-matrix %s -o drawn.ll 2>&1 | FileCheck %s --check-prefix=FILES
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=verify %s -o plain.ll
; RUN: diff plain.ll drawn.ll
; RUN: FileCheck %s < matrix.chain.dot
; RUN: %if dot %{ %dot -Tsvg matrix.chain.dot | FileCheck %s --check-prefix=SVG %}

; FILES: Writing 'matrix.chain.dot'...
; FILES-NOT: Writing

; CHECK:      digraph "chain" {
; CHECK:      [[A:n[0-9]+]] [label="load %A\n(read in place)"
; CHECK-NEXT: [[B:n[0-9]+]] [label="load %B\n(read in place)"
; CHECK-NEXT: [[AB:n[0-9]+]] [label="multiply\n(temporary)"
; CHECK-NEXT: [[ABV:n[0-9]+]] [label="multiply",
; CHECK-NEXT: [[NEGATED:n[0-9]+]] [label="fneg",
; CHECK-NEXT: [[C:n[0-9]+]] [label="store %C\n(destination)"
; CHECK-NEXT: [[V:n[0-9]+]] [label="%v\n(flat vector)"
; CHECK-NEXT: subgraph cluster{{.*}} [[ABV]]; [[NEGATED]]; [[C]]; }
; CHECK-NEXT: [[A]] -> [[AB]] [label=" 20x9"];
; CHECK-NEXT: [[B]] -> [[AB]] [label=" 9x8"];
; CHECK-NEXT: [[AB]] -> [[ABV]] [label=" 20x8"];
; CHECK-NEXT: [[V]] -> [[ABV]] [label=" 8x1"];
; CHECK-NEXT: [[ABV]] -> [[NEGATED]] [label=" 20x1"];
; CHECK-NEXT: [[NEGATED]] -> [[C]] [label=" 20x1"];
; CHECK-NEXT: }

; SVG: class="cluster"
; SVG: >(temporary)</text>

define void @chain(ptr %A, ptr %B, <8 x float> %v, ptr %C) {
  %a = load <180 x float>, ptr %A
  %b = load <72 x float>, ptr %B
  %ab = call <160 x float> @llvm.matrix.multiply(<180 x float> %a, <72 x float> %b, i32 20, i32 9, i32 8)
  %abv = call <20 x float> @llvm.matrix.multiply(<160 x float> %ab, <8 x float> %v, i32 20, i32 8, i32 1)
  %negated = fneg <20 x float> %abv
  store <20 x float> %negated, ptr %C
  ret void
}

define void @no_matrices() {
  ret void
}
