; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; A user without a shape gets the columns joined into one vector, once for all such users.
; RUN: matrixopt -passes=matrix-lower %s | FileCheck %s --match-full-lines

define <6 x double> @three_columns_two_users(ptr %A) {
; CHECK-LABEL: define <6 x double> @three_columns_two_users(ptr %A) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x double>, ptr %A, align 8
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %A, i64 4
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x double>, ptr [[VEC_GEP]], align 8
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr double, ptr %A, i64 8
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <2 x double>, ptr [[VEC_GEP2]], align 8
; CHECK-NEXT:   [[TMP1:%.+]] = shufflevector <2 x double> [[COL_LOAD]], <2 x double> [[COL_LOAD1]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   [[TMP2:%.+]] = shufflevector <2 x double> [[COL_LOAD3]], <2 x double> poison, <4 x i32> <i32 0, i32 1, i32 poison, i32 poison>
; CHECK-NEXT:   [[TMP3:%.+]] = shufflevector <4 x double> [[TMP1]], <4 x double> [[TMP2]], <6 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5>
; CHECK-NEXT:   call void @use(<6 x double> [[TMP3]])
; CHECK-NEXT:   ret <6 x double> [[TMP3]]
; CHECK-NEXT: }
  %a = call <6 x double> @llvm.matrix.column.major.load.v6f64.i64(ptr %A, i64 4, i1 false, i32 2, i32 3)
  call void @use(<6 x double> %a)
  ret <6 x double> %a
}

define <3 x double> @one_column_is_already_flat(ptr %A) {
; CHECK-LABEL: define <3 x double> @one_column_is_already_flat(ptr %A) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <3 x double>, ptr %A, align 8
; CHECK-NEXT:   ret <3 x double> [[COL_LOAD]]
; CHECK-NEXT: }
  %a = call <3 x double> @llvm.matrix.column.major.load.v3f64.i64(ptr %A, i64 3, i1 false, i32 3, i32 1)
  ret <3 x double> %a
}

define double @element(ptr %A, i64 %i) {
; CHECK-LABEL: define double @element(ptr %A, i64 %i) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x double>, ptr %A, align 8
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x double>, ptr [[VEC_GEP]], align 8
; CHECK-NEXT:   [[TMP1:%.+]] = shufflevector <2 x double> [[COL_LOAD]], <2 x double> [[COL_LOAD1]], <4 x i32> <i32 0, i32 1, i32 2, i32 3>
; CHECK-NEXT:   [[ELEMENT:%.+]] = extractelement <4 x double> [[TMP1]], i64 %i
; CHECK-NEXT:   ret double [[ELEMENT]]
; CHECK-NEXT: }
  %a = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %element = extractelement <4 x double> %a, i64 %i
  ret double %element
}

declare void @use(<6 x double>)
