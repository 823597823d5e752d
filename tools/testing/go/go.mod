module hcafs.dev/hcafstest

go 1.19
