//! Finding characters: those that XML, and so Azure, cannot carry, and separators.

/// The offset of the first character that XML 1.0 cannot carry.
pub(crate) fn forbidden_char(text: &str) -> Option<usize> {
    // A branch-free pass clears most texts; 0xEF starts U+FFFE and U+FFFF.
    if text.bytes().fold(0, |suspect, byte| suspect | u8::from(byte < b' ' || byte == 0xEF)) == 0 {
        return None;
    }
    text.find(|c| matches!(c, '\0'..='\x08' | '\x0B' | '\x0C' | '\x0E'..='\x1F' | '\u{FFFE}' | '\u{FFFF}'))
}

/// `split_once` for an ASCII character. That takes over 100 instructions for the shortest text.
#[inline]
pub(crate) fn cut(text: &str, mark: u8) -> Option<(&str, &str)> {
    let at = text.as_bytes().iter().position(|&byte| byte == mark)?;
    Some((&text[..at], &text[at + 1..]))
}
