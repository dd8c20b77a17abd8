"""The exam: whether a dreamer of any kind is sound, in positions that it never trained on."""
