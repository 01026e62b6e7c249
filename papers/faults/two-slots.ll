target triple = "aarch64-linux-gnu"

declare void @use(ptr)

define void @slots() {
  %1 = alloca [64 x i8]
  %2 = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(i64 64, ptr %1)
  call void @use(ptr %1)
  call void @llvm.lifetime.end.p0(i64 64, ptr %1)
  call void @llvm.lifetime.start.p0(i64 64, ptr %2)
  call void @use(ptr %2)
  call void @llvm.lifetime.end.p0(i64 64, ptr %2)
  ret void
}
