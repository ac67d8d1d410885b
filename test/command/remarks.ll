; RUN: matrixopt -mtriple=aarch64 -pass-remarks=matrix -disable-output %s 2>&1 | FileCheck %s --check-prefix=PASSED
; RUN: matrixopt -mtriple=aarch64 -pass-remarks=inline -pass-remarks-missed=matrix -pass-remarks-output=%t \
; RUN:   -disable-output %s 2>&1 | FileCheck %s --check-prefix=MISSED
; RUN: FileCheck %s --check-prefix=SAVED < %t

; PASSED: remark: <unknown>:0:0: Lowered with
; PASSED-NOT: no FMA

; MISSED-NOT: Lowered with
; MISSED: no FMA without -ffp-contract=fast

; The file gets every remark, whatever the patterns say.
; SAVED: --- !Passed
; SAVED: --- !Missed

define <4 x float> @square(<4 x float> %a) {
  %r = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %a, i32 2, i32 2, i32 2)
  ret <4 x float> %r
}
