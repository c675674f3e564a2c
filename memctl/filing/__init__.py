"""Deciding where a capture belongs. Models give signals, and plain code weighs them."""
