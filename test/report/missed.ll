; Each obstacle is named, and its twin, which follows the advice, draws no remark.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -pass-remarks-missed=matrix -pass-remarks-output=%t \
; RUN:   -disable-output %s 2>&1 | FileCheck %s
; RUN: FileCheck %s --check-prefix=YAML < %t
; RUN: grep -c Missed %t | grep -x 5

; A CPU without FMA has nothing to gain from contraction.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -pass-remarks-missed=matrix -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=SSE2
; SSE2: copied
; SSE2-NOT: FMA

; CHECK: remark: {{.*}}: %C = %A·%A: result and operands may overlap: add restrict to drop the run-time check
; YAML: --- !Missed
; YAML-NEXT: Pass: lower-matrix-intrinsics
; YAML-NEXT: Name: may-overlap
; YAML-NEXT: Function: 'overlap'
define void @overlap(ptr %A, ptr %C) {
  %a = load <400 x i32>, ptr %A
  %c = call <400 x i32> @llvm.matrix.multiply(<400 x i32> %a, <400 x i32> %a, i32 20, i32 20, i32 20)
  store <400 x i32> %c, ptr %C
  ret void
}

define void @restricted(ptr noalias %A, ptr noalias %C) {
  %a = load <400 x i32>, ptr %A
  %c = call <400 x i32> @llvm.matrix.multiply(<400 x i32> %a, <400 x i32> %a, i32 20, i32 20, i32 20)
  store <400 x i32> %c, ptr %C
  ret void
}

; CHECK: remark: {{.*}}: %A: copied, because it is volatile, strided or may change before its last use
; YAML: --- !Missed
; YAML-NEXT: Pass: lower-matrix-intrinsics
; YAML-NEXT: Name: copied-operand
; YAML-NEXT: Function: 'clobbered'
define void @clobbered(ptr noalias %A, ptr noalias %C) {
  %a = load <400 x i32>, ptr %A
  store i32 0, ptr %A
  %c = call <400 x i32> @llvm.matrix.multiply(<400 x i32> %a, <400 x i32> %a, i32 20, i32 20, i32 20)
  store <400 x i32> %c, ptr %C
  ret void
}

; CHECK: remark: {{.*}}: %c = %a·%b: no FMA without -ffp-contract=fast
; YAML: --- !Missed
; YAML-NEXT: Pass: lower-matrix-intrinsics
; YAML-NEXT: Name: no-contraction
; YAML-NEXT: Function: 'exact'
define <4 x float> @exact(<4 x float> %a, <4 x float> %b) {
  %c = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
  ret <4 x float> %c
}

define <4 x float> @contracted(<4 x float> %a, <4 x float> %b) {
  %c = call contract <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
  ret <4 x float> %c
}

; CHECK: remark: {{.*}}: %d = %u·%v: a dot product is summed in order without -ffast-math
; YAML: --- !Missed
; YAML-NEXT: Pass: lower-matrix-intrinsics
; YAML-NEXT: Name: ordered-sum
; YAML-NEXT: Function: 'ordered_dot'
define <1 x float> @ordered_dot(<16 x float> %u, <16 x float> %v) {
  %d = call contract <1 x float> @llvm.matrix.multiply(<16 x float> %u, <16 x float> %v, i32 1, i32 16, i32 1)
  ret <1 x float> %d
}

define <1 x float> @free_dot(<16 x float> %u, <16 x float> %v) {
  %d = call reassoc contract <1 x float> @llvm.matrix.multiply(<16 x float> %u, <16 x float> %v, i32 1, i32 16, i32 1)
  ret <1 x float> %d
}

; CHECK: remark: {{.*}}: %w = %a·%b·%v: cheaper multiplied from the right: add parentheses or -ffast-math
; YAML: --- !Missed
; YAML-NEXT: Pass: lower-matrix-intrinsics
; YAML-NEXT: Name: ordered-chain
; YAML-NEXT: Function: 'ordered_chain'
define <6 x float> @ordered_chain(<36 x float> %a, <36 x float> %b, <6 x float> %v) {
  %ab = call contract <36 x float> @llvm.matrix.multiply(<36 x float> %a, <36 x float> %b, i32 6, i32 6, i32 6)
  %w = call contract <6 x float> @llvm.matrix.multiply(<36 x float> %ab, <6 x float> %v, i32 6, i32 6, i32 1)
  ret <6 x float> %w
}

define <6 x float> @bracketed_chain(<36 x float> %a, <36 x float> %b, <6 x float> %v) {
  %bv = call contract <6 x float> @llvm.matrix.multiply(<36 x float> %b, <6 x float> %v, i32 6, i32 6, i32 1)
  %w = call contract <6 x float> @llvm.matrix.multiply(<36 x float> %a, <6 x float> %bv, i32 6, i32 6, i32 1)
  ret <6 x float> %w
}
