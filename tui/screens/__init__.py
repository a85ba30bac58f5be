"""The screens, one to a file. Each lays out panes and turns keys into calls on the session."""
