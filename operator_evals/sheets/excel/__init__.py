"""Excel workbooks, patched part by part so that everything else in them stays as it was."""
