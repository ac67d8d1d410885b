; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; One instruction for each column, with the flags of the original.
; RUN: matrixopt %s | FileCheck %s --match-full-lines

define void @arithmetic_and_casts(ptr %A, <4 x float> %b, ptr %C) {
; CHECK-LABEL: define void @arithmetic_and_casts(ptr %A, <4 x float> %b, ptr %C) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x float>, ptr %A, align 4
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr float, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x float>, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x float> %b, <4 x float> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <4 x float> %b, <4 x float> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[TMP1:%.+]] = fdiv arcp <2 x float> [[SPLIT]], [[COL_LOAD]]
; CHECK-NEXT:   [[TMP2:%.+]] = fdiv arcp <2 x float> [[SPLIT2]], [[COL_LOAD1]]
; CHECK-NEXT:   [[TMP3:%.+]] = fneg nsz <2 x float> [[TMP1]]
; CHECK-NEXT:   [[TMP4:%.+]] = fneg nsz <2 x float> [[TMP2]]
; CHECK-NEXT:   [[TMP5:%.+]] = call <2 x float> @llvm.fabs.v2f32(<2 x float> [[TMP3]])
; CHECK-NEXT:   [[TMP6:%.+]] = call <2 x float> @llvm.fabs.v2f32(<2 x float> [[TMP4]])
; CHECK-NEXT:   [[TMP7:%.+]] = fptosi <2 x float> [[TMP5]] to <2 x i16>
; CHECK-NEXT:   [[TMP8:%.+]] = fptosi <2 x float> [[TMP6]] to <2 x i16>
; CHECK-NEXT:   [[TMP9:%.+]] = shl <2 x i16> [[TMP7]], <i16 1, i16 2>
; CHECK-NEXT:   [[TMP10:%.+]] = shl <2 x i16> [[TMP8]], <i16 3, i16 4>
; CHECK-NEXT:   store <2 x i16> [[TMP9]], ptr %C, align 2
; CHECK-NEXT:   [[VEC_GEP3:%.+]] = getelementptr i16, ptr %C, i64 2
; CHECK-NEXT:   store <2 x i16> [[TMP10]], ptr [[VEC_GEP3]], align 2
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %quotient = fdiv arcp <4 x float> %b, %a
  %negated = fneg nsz <4 x float> %quotient
  %size = call <4 x float> @llvm.fabs.v4f32(<4 x float> %negated)
  %whole = fptosi <4 x float> %size to <4 x i16>
  %shifted = shl <4 x i16> %whole, <i16 1, i16 2, i16 3, i16 4>
  store <4 x i16> %shifted, ptr %C, align 2
  ret void
}

define void @selects(ptr %A, <4 x float> %b, <4 x i1> %each, i1 %all) {
; CHECK-LABEL: define void @selects(ptr %A, <4 x float> %b, <4 x i1> %each, i1 %all) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x float>, ptr %A, align 4
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr float, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x float>, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   [[SPLIT:%.+]] = shufflevector <4 x float> %b, <4 x float> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT2:%.+]] = shufflevector <4 x float> %b, <4 x float> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[SPLIT3:%.+]] = shufflevector <4 x i1> %each, <4 x i1> poison, <2 x i32> <i32 0, i32 1>
; CHECK-NEXT:   [[SPLIT4:%.+]] = shufflevector <4 x i1> %each, <4 x i1> poison, <2 x i32> <i32 2, i32 3>
; CHECK-NEXT:   [[TMP1:%.+]] = select <2 x i1> [[SPLIT3]], <2 x float> [[COL_LOAD]], <2 x float> [[SPLIT]]
; CHECK-NEXT:   [[TMP2:%.+]] = select <2 x i1> [[SPLIT4]], <2 x float> [[COL_LOAD1]], <2 x float> [[SPLIT2]]
; CHECK-NEXT:   [[TMP3:%.+]] = select i1 %all, <2 x float> [[TMP1]], <2 x float> zeroinitializer
; CHECK-NEXT:   [[TMP4:%.+]] = select i1 %all, <2 x float> [[TMP2]], <2 x float> zeroinitializer
; CHECK-NEXT:   store <2 x float> [[TMP3]], ptr %A, align 4
; CHECK-NEXT:   [[VEC_GEP5:%.+]] = getelementptr float, ptr %A, i64 2
; CHECK-NEXT:   store <2 x float> [[TMP4]], ptr [[VEC_GEP5]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <4 x float> @llvm.matrix.column.major.load.v4f32.i64(ptr %A, i64 2, i1 false, i32 2, i32 2)
  %mixed = select <4 x i1> %each, <4 x float> %a, <4 x float> %b
  %chosen = select i1 %all, <4 x float> %mixed, <4 x float> zeroinitializer
  store <4 x float> %chosen, ptr %A, align 4
  ret void
}
