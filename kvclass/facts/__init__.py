"""What hosts say of themselves: reading, packing and looking into it."""
