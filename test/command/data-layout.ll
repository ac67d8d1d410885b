; -data-layout replaces the module's layout before the parser takes default alignments from it.
; RUN: matrixopt -data-layout=p:32:32 -passes=verify %s | FileCheck %s --check-prefix=GIVEN
; RUN: matrixopt -data-layout= -passes=verify %s | FileCheck %s --check-prefix=OWN

; GIVEN: target datalayout = "p:32:32"
; GIVEN: load ptr, ptr %p, align 4
; OWN: target datalayout = "p:16:16"
; OWN: load ptr, ptr %p, align 2
target datalayout = "p:16:16"

define ptr @f(ptr %p) {
  %q = load ptr, ptr %p
  ret ptr %q
}
