; Every new instruction has the location of the one that it stands for.
; RUN: matrixopt %s | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

; The pattern finds a line with no metadata.
define void @located(ptr %A, ptr %B, ptr %C) !dbg !3 {
; CHECK-LABEL: @located(
; CHECK-NOT: {{(load|store|fmul|fadd|shufflevector|br) [^!]*$}}
; CHECK: ret void, !dbg
  %a = load <400 x double>, ptr %A, align 8, !dbg !5
  %c = call <400 x double> @llvm.matrix.multiply.v400f64.v400f64.v400f64(<400 x double> %a, <400 x double> %a, i32 20, i32 20, i32 20), !dbg !6
  store <400 x double> %c, ptr %C, align 8, !dbg !7
  ret void, !dbg !7
}

define <2 x double> @each_its_own(ptr %A, <2 x double> %b) !dbg !8 {
; CHECK-LABEL: @each_its_own(
; COLUMNS: load <2 x double>, {{.*}}, !dbg [[LOAD:![0-9]+]]
; CHECK: fmul <{{.*}}, !dbg [[PRODUCT:![0-9]+]]
; CHECK: ret <2 x double> {{.*}}, !dbg
  %a = load <4 x double>, ptr %A, align 8, !dbg !9
  %c = call <2 x double> @llvm.matrix.multiply.v2f64.v4f64.v2f64(<4 x double> %a, <2 x double> %b, i32 2, i32 2, i32 1), !dbg !10
  ret <2 x double> %c, !dbg !11
}

; COLUMNS: [[LOAD]] = !DILocation(line: 12,
; CHECK: [[PRODUCT]] = !DILocation(line: 13,

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "product.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "located", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 3, scope: !3)
!7 = !DILocation(line: 4, scope: !3)
!8 = distinct !DISubprogram(name: "each_its_own", file: !1, line: 11, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!9 = !DILocation(line: 12, scope: !8)
!10 = !DILocation(line: 13, scope: !8)
!11 = !DILocation(line: 14, scope: !8)
