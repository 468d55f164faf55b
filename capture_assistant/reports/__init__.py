"""Results that leave the app: tables, one-page PDFs, and the outbox."""
