"""What every package uses: errors, arrays, schema sections and English."""
