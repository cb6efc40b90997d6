"""Excel, CSV and Google Sheets, behind the workbook seam."""
