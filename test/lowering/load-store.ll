; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; One access for each column. Only the first has the whole matrix's alignment.
; RUN: matrixopt %s | FileCheck %s --match-full-lines

define void @constant_strides(ptr %A, ptr %C) {
; CHECK-LABEL: define void @constant_strides(ptr %A, ptr %C) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x double>, ptr %A, align 32
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %A, i64 5
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x double>, ptr [[VEC_GEP]], align 8
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr double, ptr %A, i64 10
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <2 x double>, ptr [[VEC_GEP2]], align 16
; CHECK-NEXT:   store <2 x double> [[COL_LOAD]], ptr %C, align 64
; CHECK-NEXT:   [[VEC_GEP4:%.+]] = getelementptr double, ptr %C, i64 4
; CHECK-NEXT:   store <2 x double> [[COL_LOAD1]], ptr [[VEC_GEP4]], align 32
; CHECK-NEXT:   [[VEC_GEP5:%.+]] = getelementptr double, ptr %C, i64 8
; CHECK-NEXT:   store <2 x double> [[COL_LOAD3]], ptr [[VEC_GEP5]], align 64
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <6 x double> @llvm.matrix.column.major.load.v6f64.i64(ptr align 32 %A, i64 5, i1 false, i32 2, i32 3)
  call void @llvm.matrix.column.major.store.v6f64.i64(<6 x double> %a, ptr align 64 %C, i64 4, i1 false, i32 2, i32 3)
  ret void
}

define void @run_time_strides(ptr %A, ptr %C, i64 %from, i64 %to) {
; CHECK-LABEL: define void @run_time_strides(ptr %A, ptr %C, i64 %from, i64 %to) {
; CHECK-NEXT:   [[VEC_START:%.+]] = mul i64 0, %from
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr float, ptr %A, i64 [[VEC_START]]
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <3 x float>, ptr [[VEC_GEP]], align 16
; CHECK-NEXT:   [[VEC_START1:%.+]] = mul i64 1, %from
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr float, ptr %A, i64 [[VEC_START1]]
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <3 x float>, ptr [[VEC_GEP2]], align 4
; CHECK-NEXT:   [[VEC_START4:%.+]] = mul i64 0, %to
; CHECK-NEXT:   [[VEC_GEP5:%.+]] = getelementptr float, ptr %C, i64 [[VEC_START4]]
; CHECK-NEXT:   store <3 x float> [[COL_LOAD]], ptr [[VEC_GEP5]], align 16
; CHECK-NEXT:   [[VEC_START6:%.+]] = mul i64 1, %to
; CHECK-NEXT:   [[VEC_GEP7:%.+]] = getelementptr float, ptr %C, i64 [[VEC_START6]]
; CHECK-NEXT:   store <3 x float> [[COL_LOAD3]], ptr [[VEC_GEP7]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <6 x float> @llvm.matrix.column.major.load.v6f32.i64(ptr align 16 %A, i64 %from, i1 false, i32 3, i32 2)
  call void @llvm.matrix.column.major.store.v6f32.i64(<6 x float> %a, ptr align 16 %C, i64 %to, i1 false, i32 3, i32 2)
  ret void
}

define void @narrow_stride_is_unsigned(ptr %A, ptr %C, i32 %stride) {
; CHECK-LABEL: define void @narrow_stride_is_unsigned(ptr %A, ptr %C, i32 %stride) {
; CHECK-NEXT:   [[STRIDE_CAST:%.+]] = zext i32 %stride to i64
; CHECK-NEXT:   [[VEC_START:%.+]] = mul i64 0, [[STRIDE_CAST]]
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr i16, ptr %A, i64 [[VEC_START]]
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x i16>, ptr [[VEC_GEP]], align 2
; CHECK-NEXT:   [[VEC_START1:%.+]] = mul i64 1, [[STRIDE_CAST]]
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr i16, ptr %A, i64 [[VEC_START1]]
; CHECK-NEXT:   [[COL_LOAD3:%.+]] = load <2 x i16>, ptr [[VEC_GEP2]], align 2
; CHECK-NEXT:   store <2 x i16> [[COL_LOAD]], ptr %C, align 2
; CHECK-NEXT:   [[VEC_GEP4:%.+]] = getelementptr i16, ptr %C, i64 200
; CHECK-NEXT:   store <2 x i16> [[COL_LOAD3]], ptr [[VEC_GEP4]], align 2
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <4 x i16> @llvm.matrix.column.major.load.v4i16.i32(ptr %A, i32 %stride, i1 false, i32 2, i32 2)
  call void @llvm.matrix.column.major.store.v4i16.i8(<4 x i16> %a, ptr %C, i8 200, i1 false, i32 2, i32 2)
  ret void
}

define void @less_than_element_alignment(ptr %A, ptr %C) {
; CHECK-LABEL: define void @less_than_element_alignment(ptr %A, ptr %C) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load <2 x double>, ptr %A, align 2
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr double, ptr %A, i64 2
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load <2 x double>, ptr [[VEC_GEP]], align 2
; CHECK-NEXT:   store <2 x double> [[COL_LOAD]], ptr %C, align 1
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr double, ptr %C, i64 2
; CHECK-NEXT:   store <2 x double> [[COL_LOAD1]], ptr [[VEC_GEP2]], align 1
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <4 x double> @llvm.matrix.column.major.load.v4f64.i64(ptr align 2 %A, i64 2, i1 false, i32 2, i32 2)
  store <4 x double> %a, ptr %C, align 1
  ret void
}

define void @volatile(ptr %A, ptr %C) {
; CHECK-LABEL: define void @volatile(ptr %A, ptr %C) {
; CHECK-NEXT:   [[COL_LOAD:%.+]] = load volatile <2 x i32>, ptr %A, align 4
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr i32, ptr %A, i64 3
; CHECK-NEXT:   [[COL_LOAD1:%.+]] = load volatile <2 x i32>, ptr [[VEC_GEP]], align 4
; CHECK-NEXT:   store volatile <2 x i32> [[COL_LOAD]], ptr %C, align 4
; CHECK-NEXT:   [[VEC_GEP2:%.+]] = getelementptr i32, ptr %C, i64 3
; CHECK-NEXT:   store volatile <2 x i32> [[COL_LOAD1]], ptr [[VEC_GEP2]], align 4
; CHECK-NEXT:   store volatile <2 x i32> [[COL_LOAD]], ptr %C, align 4
; CHECK-NEXT:   [[VEC_GEP3:%.+]] = getelementptr i32, ptr %C, i64 2
; CHECK-NEXT:   store volatile <2 x i32> [[COL_LOAD1]], ptr [[VEC_GEP3]], align 4
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  %a = call <4 x i32> @llvm.matrix.column.major.load.v4i32.i64(ptr %A, i64 3, i1 true, i32 2, i32 2)
  call void @llvm.matrix.column.major.store.v4i32.i64(<4 x i32> %a, ptr %C, i64 3, i1 true, i32 2, i32 2)
  store volatile <4 x i32> %a, ptr %C, align 4
  ret void
}

define void @constant_matrix(ptr %C) {
; CHECK-LABEL: define void @constant_matrix(ptr %C) {
; CHECK-NEXT:   store <2 x i8> <i8 1, i8 2>, ptr %C, align 1
; CHECK-NEXT:   [[VEC_GEP:%.+]] = getelementptr i8, ptr %C, i64 7
; CHECK-NEXT:   store <2 x i8> <i8 3, i8 4>, ptr [[VEC_GEP]], align 1
; CHECK-NEXT:   ret void
; CHECK-NEXT: }
  call void @llvm.matrix.column.major.store.v4i8.i64(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, ptr %C, i64 7, i1 false, i32 2, i32 2)
  ret void
}
