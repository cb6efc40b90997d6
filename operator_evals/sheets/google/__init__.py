"""Google Sheets, behind the workbook seam."""
