package bind

import (
	"context"
	"fmt"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// scenarioTrial tries an operation that only scenarios use. The release gate does not need it, so a wrong guess that the
// profile has only inherited from the base is a warning.
func scenarioTrial(name op.Name, after string, try func(context.Context, *visit)) trial {
	return trial{name: string(name), after: []string{after}, optional: true, run: func(ctx context.Context, v *visit) {
		if !v.Profile.Inherited(v.Op(name).Key()) {
			try(ctx, v)
		} else if err := thoth.Catch(func() { try(ctx, v) }); err != nil {
			v.said, v.warns = fmt.Sprintf("only scenarios use it, and the base's guess does not fit: %v; bind it, or set it to null", err), true
		}
	}}
}

func tryDelete(ctx context.Context, v *visit) {
	session := v.NewSession(ctx)
	before := session.Op(op.Status).Do(ctx)
	reply := session.Op(op.Delete).Do(ctx)
	if after := session.Op(op.Status).Try(ctx); after.OK && after.Body == before.Body {
		reply.Blame("it left the session as it was")
	}
}

func tryReadSetting(ctx context.Context, v *visit) {
	// The setting may be one that later trials depend on, such as the model.
	v.NewSession(ctx) // The last one may have been deleted, and a checkpoint looks for it.
	defer v.RestartBackend(ctx)
	defer v.Checkpoint(ctx).Restore(ctx)
	text := thoth.Marker("setting")
	v.Op(op.SaveSetting).With("text", text).Do(ctx)
	if read := v.Op(op.ReadSetting).Do(ctx); read.Text("text") != text {
		read.Blame("it does not read what save_setting has just stored")
	}
}
