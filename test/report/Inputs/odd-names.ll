; Names and a path that mean something to YAML, to DOT or to a file system.

define void @"../it's: \22é\22 #1\0A--- !Missed"(<4 x i32> %"a\22]; x -> y [\5C", ptr %"&lt;b'") !dbg !3 {
  %t = call <4 x i32> @llvm.matrix.transpose(<4 x i32> %"a\22]; x -> y [\5C", i32 2, i32 2), !dbg !4
  store <4 x i32> %t, ptr %"&lt;b'", !dbg !4
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "it's, Line: 9 } #é\5C.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "odd", file: !1, line: 1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 2, column: 3, scope: !3)
