//! Faults of the hardware, in written MIR: the checks catch them, and the pass causes none.

use crate::interpreter::{self, Fault};
use crate::programs::{generate, module};
use crate::trials::expectations;

/// Configures three tiles of one row and four bytes, and stores a dot product in another block.
fn sound() -> String {
    let zeros =
        (0..8).map(|word| format!("MOV64mi32 %stack.0, 1, $noreg, {}, $noreg, 0\n", 8 * word));
    let shapes = (0..3).map(|tile| {
        let (bytes, rows) = (16 + 2 * tile, 48 + tile);
        format!(
            "MOV16mi %stack.0, 1, $noreg, {bytes}, $noreg, 4
             MOV8mi %stack.0, 1, $noreg, {rows}, $noreg, 1\n"
        )
    });
    format!(
        "name: f
stack:
  - {{ id: 0, type: spill-slot, size: 64, alignment: 64 }}
body: |
  bb.0:
    successors: %bb.1
    liveins: $rdi
    %0:gr64 = COPY $rdi
    %1:gr64_nosp = MOV32ri64 64
    {}MOV8mi %stack.0, 1, $noreg, 0, $noreg, 1
    LDTILECFG %stack.0, 1, $noreg, 0, $noreg
    $tmm0 = TILEZERO
    $tmm1 = TILELOADD %0, 1, %1, 0, $noreg
    $tmm2 = TILELOADDT1 %0, 1, %1, 4, $noreg
    CMP64rr %0, %1, implicit-def $eflags
    JCC_1 %bb.1, 5, implicit $eflags
  bb.1:
    liveins: $tmm0, $tmm1, $tmm2
    $tmm0 = TDPBSUD $tmm0, $tmm1, $tmm2
    TILESTORED %0, 1, %1, 0, $noreg, $tmm0
    RET64
",
        zeros.chain(shapes).collect::<String>()
    )
}

/// The word stored, and the cost.
fn run(text: &str) -> Result<(i32, u64), Fault> {
    let function = interpreter::parse(text);
    interpreter::check_lowered(&function)?;
    let outcome = interpreter::run(&function, vec![255, 2, 0, 0, 200, 3, 0, 0], [1, 1])?;
    Ok((i32::from_le_bytes(*outcome.memory.first_chunk().unwrap()), outcome.cost))
}

#[test]
fn a_configuration_zeroes_the_tiles() {
    assert_eq!(run(&sound()), Ok((2 * 3 - 200, 4)));
    let again =
        sound().replace("TILESTORED", "LDTILECFG %stack.0, 1, $noreg, 0, $noreg\nTILESTORED");
    assert_eq!(run(&again), Ok((0, 5)));
}

#[test]
fn the_interpreter_is_strict() {
    let call = "$edi = MOV32ri 0\nCALL64pcrel32 @clobber, csr_64\n";
    let mistakes = [
        ("0, $noreg, 1\n    LDTILECFG", "0, $noreg, 2\nLDTILECFG", "palette"),
        ("MOV64mi32 %stack.0, 1, $noreg, 56", "MOV32mi %stack.0, 1, $noreg, 56", "reserved byte"),
        ("48, $noreg, 1", "48, $noreg, 17", "illegal shape"),
        ("48, $noreg, 1", "48, $noreg, 0", "illegal shape"),
        ("48, $noreg, 1", "48, $noreg, 2", "do not match"),
        ("size: 64", "size: 63", "out of bounds"),
        ("$tmm0 = TILEZERO", "$tmm3 = TILEZERO", "not configured"),
        ("$tmm0 = TILEZERO", "%2:tile = IMPLICIT_DEF", "virtual tile remains"),
        ("$tmm0 = TILEZERO", "$tmm0 = PTILEZEROV 1, 4", "pseudo"),
        ("TDPBSUD $tmm0, $tmm1", "TDPBSUD $tmm0, $tmm2", "share a tile"),
        ("$tmm0 = TDPBSUD", "$tmm1 = TDPBSUD", "not the accumulator"),
        ("$tmm0 = TDPBSUD", "%2:gr64 = PHI %0, %bb.0\n$tmm0 = TDPBSUD", "no PHI"),
        ("liveins: $tmm0, ", "liveins: ", "liveins"),
        ("%1, 4", "killed %1, 4", "%1 is unwritten, killed"),
        ("TILESTORED", &format!("{call}TILESTORED"), "no configuration"),
        ("JCC_1", &format!("{call}JCC_1"), "$eflags is unwritten"),
    ];
    for (right, wrong, wanted) in mistakes {
        let verdict = run(&sound().replace(right, wrong));
        assert!(
            verdict.as_ref().is_err_and(|fault| fault.contains(wanted)),
            "{wrong}: {verdict:?}"
        );
    }
}

#[test]
fn generated_programs_are_sound_and_varied() {
    let programs: Vec<_> = crate::seeds(300).map(generate).collect();
    programs.iter().for_each(|program| _ = expectations(program));
    let texts: Vec<_> = programs.chunks(1).map(module).collect();
    for mark in [":tile = PHI", ":tile = COPY", ":tile = IMPLICIT_DEF", "CALL64", "killed"] {
        let count = texts.iter().filter(|text| text.contains(mark)).count();
        assert!(count >= texts.len() / 20, "only {count} programs have `{mark}`");
    }
    assert!(texts.iter().filter(|text| text.lines().count() < 150).count() >= texts.len() / 5);
}

/// On the first turn, the dot product reads a tile whose shape is not yet computed.
#[test]
fn a_product_of_an_undefined_tile_does_not_fault() {
    let before = "name: f
machineFunctionInfo:
  amxProgModel: ManagedRA
tracksRegLiveness: true
body: |
  bb.0:
    successors: %bb.1
    liveins: $rdi
    %0:gr64 = COPY $rdi
    %1:gr64_nosp = MOV32ri64 0
    %2:tile = IMPLICIT_DEF
    %3:gr16 = MOV16ri 8
    %4:gr16 = MOV16ri 2
  bb.1:
    successors: %bb.1, %bb.2
    %5:tile = PHI %2, %bb.0, %8, %bb.1
    %6:gr16 = PHI %4, %bb.0, %12, %bb.1
    %7:gr16 = SHR16ri %3, 2, implicit-def $eflags
    %8:tile = PTILELOADDV %7, %3, %0, 1, %1, 0, $noreg
    %9:tile = PTILEZEROV %7, %3
    %10:tile = PTDPBUUDV %7, %3, %3, %9, %8, %5
    %12:gr16 = DEC16r %6, implicit-def $eflags
    JCC_1 %bb.1, 15, implicit $eflags
  bb.2:
    PTILESTOREDV %7, %3, %0, 1, %1, 0, $noreg, %10
    RET64
";
    let (word, _) = run(&crate::lower(&crate::shipped(), before)).unwrap();
    assert_eq!(word, 255 * 255 + 2 * 2 + 200 * 255 + 3 * 2);
}
