//! Looks into Parquet's headers and footer, which are in compact Thrift, for what its decoder would take on trust.
//!
//! The decoder reads a field that it knows by its number, whatever type the file gives it. So where the two disagree,
//! nothing here says what the decoder would see, and the answer is `None`.

// The types of fields. A boolean's is its value.
const END: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I8: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// The field of `SchemaElement` that counts its children.
const CHILDREN: u64 = 5;
/// How deep the structs and lists in one element may be.
const MOST_NESTING: usize = 8;

/// A page's size before compression. Its header starts with its type and that, as Thrift writes fields in order.
pub(super) fn page_size(mut header: &[u8]) -> Option<u64> {
    let mut id = 0;
    let mut next = |expected| match field(&mut header, &mut id) {
        Some(I32) if id == expected => count(&mut header),
        _ => None,
    };
    next(1)?;
    next(2)
}

/// The depth of the deepest element of a footer's schema, which follows its version. The root's is 0.
pub(super) fn schema_depth(mut footer: &[u8]) -> Option<usize> {
    let (bytes, mut id) = (&mut footer, 0);
    (field(bytes, &mut id)? == I32 && id == 1).then(|| varint(bytes))??;
    let (elements, _) = (field(bytes, &mut id)? == LIST && id == 2).then(|| list(bytes))??;
    // The elements are in pre-order. This has how many children each open group still lacks.
    let (mut open, mut deepest) = (Vec::<u64>::new(), 0);
    for _ in 0..elements {
        while open.pop_if(|lacking| *lacking == 0).is_some() {}
        if let Some(lacking) = open.last_mut() {
            *lacking -= 1;
        }
        deepest = deepest.max(open.len());
        open.push(children(bytes, &[])?);
    }
    Some(deepest)
}

/// Takes a number that has seven bits in each byte, the lowest first.
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|&byte| byte < 0x80)?;
    Some(bytes.split_off(..=last)?.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

/// Takes an `i32` that is not negative.
fn count(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).filter(|zigzag| zigzag % 2 == 0 && zigzag >> 32 == 0).map(|zigzag| zigzag / 2)
}

/// Takes the start of a struct's next field, and gives its type.
fn field(bytes: &mut &[u8], id: &mut u64) -> Option<u8> {
    let start = *bytes.split_off_first()?;
    match start >> 4 {
        0 if start != END => *id = count(bytes)?,
        step => *id += u64::from(step),
    }
    i16::try_from(*id).ok().map(|_| start & 0xf)
}

/// Takes the start of a list, and gives its length and the type of its items.
fn list(bytes: &mut &[u8]) -> Option<(u64, u8)> {
    let start = *bytes.split_off_first()?;
    Some((if start >> 4 == 0xf { varint(bytes)? } else { (start >> 4).into() }, start & 0xf))
}

/// Takes a `SchemaElement`, or the struct that the fields in `path` lead to from one. Gives its number of children.
fn children(bytes: &mut &[u8], path: &[u64]) -> Option<u64> {
    let (mut id, mut found) = (0, 0);
    loop {
        match (field(bytes, &mut id)?, &[path, &[id]].concat()[..]) {
            (END, _) => return Some(found),
            (kind, path) if !is_standard(path, kind) => return None,
            (_, [CHILDREN]) => found = count(bytes)?,
            (kind, path) => skip(bytes, kind, path)?,
        }
    }
}

/// Whether a field of a `SchemaElement` is written as the format says. The tenth is its logical type.
fn is_standard(path: &[u64], kind: u8) -> bool {
    match path {
        [1..=3 | 5..=9] | [10, 5, 1 | 2] | [10, 18, 2] => matches!(kind, I16 | I32 | I64),
        [4] | [10, 17 | 18, 1] => kind == BINARY,
        [10, 10 | 16, 1] => kind == I8,
        [10] | [10, _] | [10, 7 | 8, 2] | [10, 7 | 8, 2, _] => kind == STRUCT,
        _ => path.len() <= MOST_NESTING,
    }
}

fn skip(bytes: &mut &[u8], kind: u8, path: &[u64]) -> Option<()> {
    let length = match kind {
        TRUE | FALSE => 0,
        I8 => 1,
        DOUBLE => 8,
        I16 | I32 | I64 => return varint(bytes).map(drop),
        BINARY => varint(bytes)? as usize,
        STRUCT => return children(bytes, path).map(drop),
        LIST if path.len() < MOST_NESTING => {
            let ((length, kind), path) = (list(bytes)?, [path, &[0]].concat());
            let kind = if matches!(kind, TRUE | FALSE) { I8 } else { kind };
            return (0..length).try_for_each(|_| skip(bytes, kind, &path));
        }
        _ => return None,
    };
    bytes.split_off(..length).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A footer's start, with three groups around a leaf. Each group has a name, and then `fields`.
    fn depth(before_schema: &[u8], fields: &[u8]) -> Option<usize> {
        let group = [&[0x48, 1, b'g'], fields, &[END]].concat();
        schema_depth(&[&[0x15, 2], before_schema, &[LIST, 4, 0x4c], &group.repeat(3), &[END]].concat())
    }

    #[test]
    fn the_depth_is_the_one_that_the_decoder_would_see() {
        let (one_child, no_child) = ([I32, 10, 2], [I32, 10, 0]);
        assert_eq!(depth(&[], &one_child), Some(3));
        assert_eq!(depth(&[], &[no_child, one_child].concat()), Some(3));
        assert_eq!(depth(&[], &[&[DOUBLE, 40], &[0; 8][..], &one_child].concat()), Some(3));
        assert_eq!(depth(&[], &[&[LIST, 40, 0x21, 1, 0], &one_child[..]].concat()), Some(3));
    }

    #[test]
    fn a_schema_that_the_decoder_might_read_otherwise_has_no_depth() {
        let children_as_text = [BINARY, 10, 0];
        let scale_as_boolean = [STRUCT, 20, 0x5c, 0x11, END, END];
        let (wrapping_id, wrapping_count) =
            ([I32, 0x8a, 0x80, 8, 2], [I32, 10, 0x82, 0x80, 0x80, 0x80, 0x10]);
        for fields in [&children_as_text[..], &scale_as_boolean, &wrapping_id, &wrapping_count] {
            assert_eq!(depth(&[], fields), None, "{fields:?}");
        }
        assert_eq!(depth(&[LIST, 10, STRUCT], &[I32, 10, 2]), None);
    }
}
