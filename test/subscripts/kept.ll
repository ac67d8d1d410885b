; Each of these stores must write the whole vector.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=verify %s -o %t
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=matrix-subscripts %s | diff %t -

define void @stored_elsewhere(ptr %A, ptr %C, float %x, i64 %i) {
  %old = load <60 x float>, ptr %A
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %C
  ret void
}

define void @written_between(ptr %A, ptr %B, float %x, i64 %i) {
  %old = load <60 x float>, ptr %A
  store float 0.0, ptr %B
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %A
  ret void
}

define void @call_between(ptr %A, float %x, i64 %i) {
  %old = load <60 x float>, ptr %A
  call void @opaque()
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %A
  ret void
}

define void @volatile(ptr %A, float %x, i64 %i) {
  %old = load <60 x float>, ptr %A
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store volatile <60 x float> %new, ptr %A
  ret void
}

define void @packed_bits(ptr %A, i7 %x, i64 %i) {
  %old = load <60 x i7>, ptr %A
  %new = insertelement <60 x i7> %old, i7 %x, i64 %i
  store <60 x i7> %new, ptr %A
  ret void
}

; Each trip's store undoes the last trip's change.
define void @loaded_once_before_the_loop(ptr %A, float %x) {
entry:
  %old = load <60 x float>, ptr %A
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %new = insertelement <60 x float> %old, float %x, i64 %i
  store <60 x float> %new, ptr %A
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 60
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

declare void @opaque()
