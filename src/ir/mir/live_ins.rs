//! Keeps `liveins:` and the flags of physical registers true where new code reads them.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::operand::Access;
use super::writer::Writer;
use crate::ir::splice::Splices;
use crate::ir::{BlockId, Detail, Form};

/// Returns whether some block has a new live-in.
pub fn add_live_ins(writer: &Writer, splices: &mut Splices) -> bool {
    let Writer { unit, function, patch, symbols, .. } = *writer;
    let (mut written, mut exposed) = (FxHashSet::default(), Vec::new());
    for &(anchor, _, new) in &writer.order {
        let (Some(block), Form::Text { registers, .. }) =
            (unit.values[anchor].block, &patch.added[new].form)
        else {
            continue;
        };
        let with = |wanted| registers.iter().filter(move |(_, access)| *access == wanted);
        let names = |wanted| with(wanted).filter_map(|&(name, _)| Some((block, name?)));
        exposed.extend(
            names(Access::Read).filter(|key| !written.contains(key)).map(|key| (key, anchor)),
        );
        written.extend(names(Access::Write));
    }
    if exposed.is_empty() {
        return false;
    }
    // What old code writes, and the first instruction of each block to do so.
    let wanted: FxHashSet<_> = exposed.iter().map(|&((_, name), _)| name).collect();
    let mut old = FxHashMap::default();
    let mut named = FxHashSet::default();
    for value in function.values.iter() {
        for &detail in unit.details(value) {
            if let (Detail::Reads(name) | Detail::Writes(name), Some(block)) =
                (detail, unit.values[value].block)
                && wanted.contains(&name)
            {
                named.insert(name);
                if matches!(detail, Detail::Writes(_)) {
                    old.entry((block, name)).or_insert(value);
                }
            }
        }
    }
    for name in named.into_iter().map(|name| &symbols[name]) {
        let body = writer.frame.body;
        let places = body.of(unit.text).match_indices(name);
        places.for_each(|(at, _)| writer.clear_flags(body.start as usize + at, splices));
    }

    // A register that nothing writes is reserved, like a zero register, or is an argument.
    let is_written: FxHashSet<_> =
        written.iter().chain(old.keys()).map(|&(_, name)| name).collect();
    exposed.retain(|(key, anchor)| {
        is_written.contains(&key.1) && old.get(key).is_none_or(|first| first >= anchor)
    });
    let mut work = exposed.into_iter().map(|(key, _)| key).collect_vec();
    let mut live = FxHashSet::default();
    while let Some((block, name)) = work.pop() {
        if live.insert((block, name)) {
            let sources = function.flow.incoming(block).map(|(_, edge)| (edge.from, name));
            work.extend(sources.filter(|key| !written.contains(key) && !old.contains_key(key)));
        }
    }
    let live = live
        .into_iter()
        .map(|(block, name)| (block, &symbols[name]))
        .sorted_unstable()
        .collect_vec();
    let blocks = live.chunk_by(|a, b| a.0 == b.0);
    blocks.filter(|names| add_to_block(writer, names, splices)).count() > 0
}

fn add_to_block(writer: &Writer, names: &[(BlockId, &str)], splices: &mut Splices) -> bool {
    let Some(header) = writer.frame.headers[writer.function.blocks.offset(names[0].0)] else {
        return false;
    };
    let old = header.live_ins.map_or("", |list| list.of(writer.unit.text));
    let is_new = |name: &&str| !old.split(',').any(|listed| listed.trim() == *name);
    let list = names.iter().map(|&(_, name)| name).filter(is_new).join(", ");
    match header.live_ins.map(|list| list.end as usize) {
        _ if list.is_empty() => return false,
        Some(end) => splices
            .replace(end..end, |out| out.extend([if old.is_empty() { " " } else { ", " }, &list])),
        None => {
            let end = header.last_line.end as usize;
            splices.replace(end..end, |out| {
                out.extend([writer.newline, writer.indent, "liveins: ", &list])
            });
        }
    }
    true
}
