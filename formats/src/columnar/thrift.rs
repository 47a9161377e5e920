//! Looks into Parquet's headers and footer, which are in compact Thrift, for what its decoder would take on trust.

// The types of fields. A boolean's is its value.
const END: u8 = 0;
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const I8: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const BINARY: u8 = 8;
const STRUCT: u8 = 12;

/// The field of `FileMetaData` that lists the schema's elements.
const SCHEMA: u64 = 2;
/// The field of `SchemaElement` that counts its children.
const CHILDREN: u64 = 5;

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

/// The depth of each element of a footer's schema, as far as it can be read. The root's is 0.
pub(super) fn schema_depths(mut footer: &[u8]) -> impl Iterator<Item = usize> {
    let elements = find(&mut footer, SCHEMA).and_then(|()| list_length(&mut footer)).unwrap_or(0);
    // The elements are in pre-order. This has how many children each open group still lacks.
    let mut open: Vec<u64> = Vec::new();
    (0..elements).map_while(move |_| {
        while open.pop_if(|lacking| *lacking == 0).is_some() {}
        if let Some(lacking) = open.last_mut() {
            *lacking -= 1;
        }
        let mut element = footer;
        skip_struct(&mut footer, 0)?;
        open.push(find(&mut element, CHILDREN).and_then(|()| count(&mut element)).unwrap_or(0));
        Some(open.len() - 1)
    })
}

/// Takes a number that has seven bits in each byte, the lowest first.
pub(super) fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|&byte| byte < 0x80)?;
    Some(bytes.split_off(..=last)?.iter().rfold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
}

/// Takes a signed number that should not be negative.
fn count(bytes: &mut &[u8]) -> Option<u64> {
    varint(bytes).map(|zigzag| zigzag / 2)
}

/// Takes the start of a struct's next field, and gives its type.
fn field(bytes: &mut &[u8], id: &mut u64) -> Option<u8> {
    let start = *bytes.split_off_first()?;
    match start >> 4 {
        0 if start != END => *id = count(bytes)?,
        step => *id = id.wrapping_add(step.into()),
    }
    Some(start & 0xf)
}

/// Moves to the value of a struct's field.
fn find(bytes: &mut &[u8], wanted: u64) -> Option<()> {
    let mut id = 0;
    loop {
        match field(bytes, &mut id).filter(|&kind| kind != END)? {
            _ if id == wanted => return Some(()),
            kind => skip(bytes, kind, 0)?,
        }
    }
}

/// Takes the start of a list.
fn list_length(bytes: &mut &[u8]) -> Option<u64> {
    match bytes.split_off_first()? >> 4 {
        0xf => varint(bytes),
        length => Some(length.into()),
    }
}

fn skip_struct(bytes: &mut &[u8], depth: u8) -> Option<()> {
    loop {
        match field(bytes, &mut 0)? {
            END => return Some(()),
            kind => skip(bytes, kind, depth + 1)?,
        }
    }
}

/// Moves past a field's value, if its type is one that a schema's elements use.
fn skip(bytes: &mut &[u8], kind: u8, depth: u8) -> Option<()> {
    let length = match kind {
        TRUE | FALSE => 0,
        I8 => 1,
        I16 | I32 | I64 => return varint(bytes).map(drop),
        BINARY => varint(bytes)? as usize,
        STRUCT if depth < 8 => return skip_struct(bytes, depth),
        _ => return None,
    };
    bytes.split_off(..length).map(drop)
}
