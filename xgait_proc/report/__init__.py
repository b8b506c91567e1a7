"""Self-contained HTML reports, whose figures carry the numbers behind them."""
