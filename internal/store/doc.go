// Package store is the only package with SQL or a disk format.
package store
