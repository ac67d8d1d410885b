; A matrix phi in memory whose block has a single way in, which must be split.
; RUN: matrixopt -mtriple=x86_64 %s | FileCheck %s

; CHECK-NOT: <400 x double>
; CHECK:     store <2 x double>
; CHECK-NOT: <400 x double>
define void @only_edge(ptr %from, ptr %to, i1 %go) {
entry:
  %m = load <400 x double>, ptr %from, align 8
  %t = call <400 x double> @llvm.matrix.transpose(<400 x double> %m, i32 20, i32 20)
  br i1 %go, label %write, label %done

write:
  %same = phi <400 x double> [ %t, %entry ]
  store <400 x double> %same, ptr %to, align 8
  br label %done

done:
  ret void
}
