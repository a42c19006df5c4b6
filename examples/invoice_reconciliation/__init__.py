"""A business agent under Headway: it corrects a ledger until the ledger agrees with the invoices."""
