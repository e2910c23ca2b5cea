"""The workloads' inputs. Each is a function that makes its files once and returns their path."""
