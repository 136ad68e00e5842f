//! An Azure Queue Storage emulator.
