//! Gives `kernel` back its exception table, which LLVM 22 does not keep in MIR.
//!
//! The kernel must have one landing pad, which catches everything.

/// Names the labels round each invoke and at the landing pad, which `llc` prints without names.
pub fn name_labels(mir: &str) -> String {
    let (mut labels, mut is_pad) = (0, false);
    let lines = mir.split_inclusive('\n').map(|line| {
        is_pad |= line.trim_start().starts_with("bb.") && line.contains("landing-pad");
        if !line.contains("EH_LABEL") {
            return line.to_owned();
        }
        if std::mem::take(&mut is_pad) {
            return "    EH_LABEL <mcsymbol .Lpad>\n".to_owned();
        }
        labels += 1;
        format!("    EH_LABEL <mcsymbol .Linvoke{}>\n", labels - 1)
    });
    lines.collect()
}

pub fn add_table(assembly: String) -> String {
    if !assembly.contains(".Lpad:") {
        return assembly;
    }
    let sites = (0..assembly.matches("\n.Linvoke").count()).step_by(2).map(|index| {
        let (start, end) = (format!(".Linvoke{index}"), format!(".Linvoke{}", index + 1));
        format!("\t.uleb128 {start} - .Lkernel, {end} - {start}, .Lpad - .Lkernel, 1\n")
    });
    let opening = "\nkernel:\n\t.cfi_startproc\n";
    let links = "\t.cfi_personality 0x9b, .Lpersonality\n\t.cfi_lsda 0x1b, .Ltable\n.Lkernel:\n";
    format!(
        r#"{}
	.data
	.p2align 3
.Lpersonality:
	.quad __gxx_personality_v0
.Ltable:
	.byte 0xff, 0x03            # pads count from the function's start; types take four bytes
	.uleb128 .Ltypes_end - .Lheader_end
.Lheader_end:
	.byte 0x01                  # call sites are in uleb128
	.uleb128 .Lactions - .Lsites
.Lsites:
{}.Lactions:
	.byte 1, 0                  # catch the first type,
	.long 0                     # which is any
.Ltypes_end:
"#,
        assembly.replace(opening, &format!("{opening}{links}")),
        sites.collect::<String>()
    )
}
