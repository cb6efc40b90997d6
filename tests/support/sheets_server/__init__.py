"""A strict stand-in for the Google Sheets API, on loopback. Start at `server.SheetsServer`."""
