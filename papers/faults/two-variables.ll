target triple = "aarch64-linux-gnu"

define void @shared() !dbg !3 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !4, !DIExpression(), !6)
    #dbg_declare(ptr %slot, !5, !DIExpression(), !6)
  store volatile i32 0, ptr %slot, !dbg !6
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "shared", type: !DISubroutineType(types: !{}), unit: !1)
!4 = !DILocalVariable(name: "a", scope: !3, type: !7)
!5 = !DILocalVariable(name: "b", scope: !3, type: !7)
!6 = !DILocation(line: 1, scope: !3)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
